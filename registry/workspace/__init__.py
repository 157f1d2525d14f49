"""What every command starts from: the project, its repository and who is running it."""
