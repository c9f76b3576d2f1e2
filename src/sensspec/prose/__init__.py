"""The numbers, sentences, warnings and citations that jobs share."""
