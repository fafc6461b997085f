"""The limits on what clients can make the server hold, wait for and work on."""
