npm install "$ONELOCK"/dist/onelock-*.tgz
