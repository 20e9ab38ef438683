# GitHub reads this only at the top of a repository. Move it there if need be, and mend the paths.
# A push to the main branch saves its run as the baseline. A pull request is compared with that.
name: manyturn
on:
  pull_request:
  push:
    branches: [main, master]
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
      - run: manyturn run run.yaml --out runs/new --junit junit.xml --summary "$GITHUB_STEP_SUMMARY"
        env:
          BOT_KEY: ${{ secrets.BOT_KEY }}

      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v4
        with:
          path: runs/baseline
          key: manyturn-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: manyturn-baseline-
      - name: Compare with the baseline
        if: github.event_name == 'pull_request'
        run: |
          if [ -d runs/baseline ]; then
            manyturn compare runs/baseline runs/new --gate --markdown >> "$GITHUB_STEP_SUMMARY"
          else
            echo "::warning::No baseline to compare with. The next push to the main branch saves one."
          fi

      - name: Make this run the baseline
        if: github.event_name == 'push'
        run: rm -rf runs/baseline && mv runs/new runs/baseline
      - name: Save the baseline
        if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: runs/baseline
          key: manyturn-baseline-${{ github.sha }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: manyturn
          path: |
            junit.xml
            runs/
