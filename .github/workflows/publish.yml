# Needs the secret HF_TOKEN (with write scope) and the variable HF_DATASET_REPO (owner/name).
name: Publish

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

concurrency: publish

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - run: droidcall build mobile-actions droidcall --out out
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }} # a gated source needs it
      - run: droidcall push out "$REPO" --tag "$GITHUB_REF_NAME"
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          REPO: ${{ vars.HF_DATASET_REPO }}
