#if NATS && os(Linux)
  /// An operator, an account and a user for servers on the loopback address. They guard nothing: their seeds are the
  /// bytes 1, 2 and 3, each repeated.
  enum Credentials {
    static let configuration = """
      operator: eyJ0eXAiOiJKV1QiLCJhbGciOiJlZDI1NTE5LW5rZXkifQ.eyJpc3MiOiJPQ0ZJUlk2NU9RRTdERlA1S0xOUzJQRjJMVlpNVVpZSlg\
      0T1pJRVEzNk4ySVFBTlVCNVhWWU9DUyIsInN1YiI6Ik9DRklSWTY1T1FFN0RGUDVLTE5TMlBGMkxWWk1VWllKWDRPWklFUTM2TjJJUUFOVUI1WFZ\
      ZT0NTIiwibmF0cyI6eyJ0eXBlIjoib3BlcmF0b3IiLCJ2ZXJzaW9uIjoyfX0.fMlZKJ-xhqT3AMUk9eIroCv74Poc3af54y1abfIXpF1r0oIo64g\
      NEZ9UwWjlS0wtFEEhna-TieLmRNwg9zkpBg
      resolver: MEMORY
      resolver_preload { ACATS5YOVB6ROX2WUNKGNQ2MP3GMXDMKSG2O4N5CLX3A6W4PZGZZIL2R: eyJ0eXAiOiJKV1QiLCJhbGciOiJlZDI1NTE\
      5LW5rZXkifQ.eyJpc3MiOiJPQ0ZJUlk2NU9RRTdERlA1S0xOUzJQRjJMVlpNVVpZSlg0T1pJRVEzNk4ySVFBTlVCNVhWWU9DUyIsInN1YiI6IkFD\
      QVRTNVlPVkI2Uk9YMldVTktHTlEyTVAzR01YRE1LU0cyTzRONUNMWDNBNlc0UFpHWlpJTDJSIiwibmF0cyI6eyJ0eXBlIjoiYWNjb3VudCIsImxp\
      bWl0cyI6eyJzdWJzIjotMSwiZGF0YSI6LTEsInBheWxvYWQiOi0xLCJjb25uIjotMX0sInZlcnNpb24iOjJ9fQ.lSGb3mdJMRKUjqkcsIZ7cFEzA\
      1cVtwxRHU8EcphZrBgxdhvJd8y-633tlxU1Ahugyh3RE2sD7JbztOFdp5roDA }
      """

    static let file = """
      -----BEGIN NATS USER JWT-----
      eyJ0eXAiOiJKV1QiLCJhbGciOiJlZDI1NTE5LW5rZXkifQ.eyJpc3MiOiJBQ0FUUzVZT1ZCNlJPWDJXVU5LR05RMk1QM0dNWERNS1NHMk80TjVDT\
      FgzQTZXNFBaR1paSUwyUiIsInN1YiI6IlVEV1VTS0dHRkRJNEZSWEs1RUJUUkVDWlNWUVNTV0pISEpPR0g2SldHM0FVTUZGTVE0MzVDMlU0Iiwib\
      mF0cyI6eyJzdWJzIjotMSwiZGF0YSI6LTEsInBheWxvYWQiOi0xLCJ0eXBlIjoidXNlciIsInZlcnNpb24iOjJ9fQ.zavCa4ISXS_mezr8lKPznl\
      5M3LuJ0cfcglrGOL6ACkist8BryaLFtoXqvFkxngp8UE1yjHACLWSyGnswV3SvAA
      ------END NATS USER JWT------
      -----BEGIN USER NKEY SEED-----
      SUAAGAYDAMBQGAYDAMBQGAYDAMBQGAYDAMBQGAYDAMBQGAYDAMBQGA6BEM
      ------END USER NKEY SEED------

      """
  }
#endif
