documents: contracts
