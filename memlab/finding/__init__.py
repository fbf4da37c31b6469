"""Finding past work: `sessions`, `show`, `recall` and `about`, for the user and for the model."""
