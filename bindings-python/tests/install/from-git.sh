pip install "git+file://$ONELOCK"
