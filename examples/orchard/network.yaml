# Which tree is coldest tonight? Everything about the nodes is learnt from their logs.
name: orchard
query: {find: lowest, unit: degC, alarm: 0.5}
schedule: {every: 1h, timezone: Europe/Paris}
budget: {average: 0.8, total: 3.5, lifetime: 365d}   # joules
travel: {model: star}
defaults: {cost: 0.02, wake: 0.15, battery: 9000, idle: 5, valid: [-40, 60]}
history: logs.csv
