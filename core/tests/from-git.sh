cargo add onelock --git "file://$ONELOCK"
