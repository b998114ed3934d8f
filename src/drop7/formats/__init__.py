"""Files and lines that drop7 reads and writes."""
