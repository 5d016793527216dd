"""What is stored of each reader."""
