"""Running a team's own code, and keeping track of what it reads."""
