"""The parts of `lingtest init`: what it reads from a project, and the files that it writes."""
