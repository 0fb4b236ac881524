pip install "$ONELOCK"/dist/onelock-*.whl
