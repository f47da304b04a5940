"""What all readers use: JSON records, the block builder, and the table of tools."""
