"""The axial network: residual blocks applied alternately to the columns and to the rows."""
