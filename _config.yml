title: Dataset distillation, checked
author: The fredlib authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [.venv, _build, build, runs, .pytest_cache, "**.ipynb_checkpoints"]
execute:
  execute_notebooks: "off" # papermill executes them; see the Makefile
bibtex_bibfiles: [book/refs.bib]
parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]
sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline, fredbook.site]
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    default_role: literal
    html_context: {default_mode: auto}
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_static_path: [book/_static]
    myst_heading_anchors: 3
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_render_markdown_format: myst
    nitpick_ignore_regex: [["py:.*", ".*"]] # other libraries' inventories are not available offline
    suppress_warnings: [mystnb.unknown_mime_type] # verdicts also carry JSON for the scoreboard
