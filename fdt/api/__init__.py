"""What Python programs call. The command line adds nothing but parsing and printing."""
