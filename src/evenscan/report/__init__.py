"""One section an analysis, the charts, and the page that holds them."""
