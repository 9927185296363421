# biofw run fvc2002-db1b --method examples/nbis/method.yaml
format: 1
name: nbis
descriptor: mindtct
comparator: bozorth3
