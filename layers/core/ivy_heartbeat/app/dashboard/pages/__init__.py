"""One Flask blueprint for each part of the dashboard. A GET shows a page; only a POST changes anything."""
