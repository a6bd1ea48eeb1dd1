from gradeline.cli import main

main(prog_name="gradeline")
