complete --keep-order --exclusive --command inspan --arguments "(COMPLETE=fish inspan -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
