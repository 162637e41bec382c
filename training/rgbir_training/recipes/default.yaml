# One dataset, given by --data, with every default. Add start_from=fqdnet-n to build on that model.
format: 1
name: model
