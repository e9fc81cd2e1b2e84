"""`python -m tilewright check`: whether generated code gives right results on this machine's GPU."""
