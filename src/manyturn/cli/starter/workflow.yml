# GitHub reads this only at the top of a repository. Move it there if need be, and mend the paths.
name: manyturn
on: pull_request
jobs:
  conversations:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      # Set the repository variable to what pip should install: a path, a wheel or a git URL.
      - run: pip install "$MANYTURN_SOURCE"
        env:
          MANYTURN_SOURCE: ${{ vars.MANYTURN_SOURCE }}
      - run: manyturn run run.yaml --junit junit.xml --summary "$GITHUB_STEP_SUMMARY"
        env:
          BOT_KEY: ${{ secrets.BOT_KEY }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: manyturn
          path: |
            junit.xml
            runs/
