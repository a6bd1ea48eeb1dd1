# Both are ready criteria. `faithful` is of the kind `claims`.
criteria:
  - faithful
  - relevant
