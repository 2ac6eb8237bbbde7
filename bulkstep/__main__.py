from bulkstep.cli import main

main()
