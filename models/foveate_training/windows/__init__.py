"""Training where `windows` looks, from boxes round the user's targets. It needs no teacher."""
