"""The command line: a thin shell round the loop. A command imports its heavy parts when it runs."""
