#if NATS && os(Linux)
  import CNATS
  import Foundation
  import TestSupport
  import Testing

  func check(_ status: natsStatus, sourceLocation: SourceLocation = #_sourceLocation) throws {
    try #require(status == NATS_OK, "\(String(cString: natsStatus_GetText(status)))", sourceLocation: sourceLocation)
  }

  /// Stops the one thread on which the C client delivers, until the gate is opened.
  final class HeldDelivery {
    private let gate: Gate
    private var connection: OpaquePointer?
    private var subscription: OpaquePointer?

    init(at server: Server, by gate: Gate) throws {
      self.gate = gate
      var options: OpaquePointer?
      try check(natsOptions_Create(&options))
      defer { natsOptions_Destroy(options) }
      try check(natsOptions_SetURL(options, server.url))
      try check(natsOptions_UseGlobalMessageDelivery(options, true))
      try check(natsConnection_Connect(&connection, options))
      let hold: natsMsgHandler = { _, _, message, gate in
        natsMsg_Destroy(message)
        Unmanaged<Gate>.fromOpaque(gate!).takeRetainedValue().pass()
      }
      try check(
        natsConnection_Subscribe(&subscription, connection, "hold", hold, Unmanaged.passRetained(gate).toOpaque()))
      try check(natsConnection_PublishString(connection, "hold", ""))
      gate.waitForArrival()
    }

    deinit {
      natsConnection_Destroy(connection)
      natsSubscription_Destroy(subscription)
    }
  }
#endif
