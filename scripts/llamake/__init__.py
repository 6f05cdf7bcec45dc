"""llamake turns llama.cpp's source into a release."""
