"""What earlier turns and conversations were, and the moments at which that is worth telling the model."""
