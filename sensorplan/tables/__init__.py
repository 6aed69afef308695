"""Tables as people, loggers and spreadsheets write them: history, nodes, links and costs."""
