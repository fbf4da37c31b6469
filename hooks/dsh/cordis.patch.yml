- insert:
    - id: memlab
      name: dsh-memlab
