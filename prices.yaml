# US dollars a million tokens, for models whose price gradeline does not know. For example:
# openai:my-model: {input: 0.5, output: 2, cache_read: 0.05}
python:src/assistant.py:answer: {input: 0, output: 0}
python:src/stand_in.py:judge: {input: 0, output: 0}
