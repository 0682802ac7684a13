# Renders the committed notebook outputs and publishes them.
# In the repository's settings, set Pages' source to "GitHub Actions".
name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  render:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make html
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: _build/html/_sources/notebooks

  # Colab opens notebooks only from GitHub. This replaces the branch `colab` with the published
  # ones, whose install cell knows this repository's address.
  colab:
    needs: render
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: git switch --orphan colab
      - uses: actions/download-artifact@v4
        with:
          name: notebooks
      - run: |
          git add ./*.ipynb
          git -c user.name="github-actions[bot]" \
            -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Publish the notebooks of $GITHUB_SHA"
          git push --force origin colab

  publish:
    needs: render
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
