"""From a sample's file to its pixels or its audio, and what is wrong with files that give none."""
