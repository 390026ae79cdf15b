"""The encoder, prototype attention and losses: tensors in, tensors out."""
