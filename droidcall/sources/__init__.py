"""Files and Hub repos in, Conversations out."""
