"""What is in the data, what is doubtful in it, and what a model would see of it."""
