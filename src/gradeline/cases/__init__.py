"""Reading and validating what people write: cases, rubrics, labels and prompts."""
