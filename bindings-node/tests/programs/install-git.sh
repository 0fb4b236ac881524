npm install "git+file://$ONELOCK"
