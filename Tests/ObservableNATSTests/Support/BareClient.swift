#if NATS && os(Linux)
  import CNATS
  import Foundation
  import TestSupport
  import Testing

  func check(_ status: natsStatus, sourceLocation: SourceLocation = #_sourceLocation) throws {
    try #require(status == NATS_OK, "\(String(cString: natsStatus_GetText(status)))", sourceLocation: sourceLocation)
  }

  /// The bucket `stock`, through the C client's own calls, as a program in another language would use it.
  final class BareBucket {
    private let server: Server
    private var connection: OpaquePointer?
    private var context: OpaquePointer?
    private var store: OpaquePointer?

    /// Makes the bucket, or with `nil` opens it.
    init(at server: Server, making change: ((inout kvConfig) -> Void)? = { _ in }) throws {
      self.server = server
      try check(natsConnection_ConnectTo(&connection, server.url))
      var options = jsOptions()
      options.Wait = 30_000
      try check(natsConnection_JetStream(&context, connection, &options))
      guard let change else {
        try check(js_KeyValue(&store, context, "stock"))
        return
      }
      try "stock".withCString { name in
        var settings = kvConfig()
        settings.Bucket = name
        change(&settings)
        try check(js_CreateKeyValue(&store, context, &settings))
      }
    }

    deinit {
      kvStore_Destroy(store)
      jsCtx_Destroy(context)
      natsConnection_Destroy(connection)
    }

    subscript(key: String) -> String? {
      var entry: OpaquePointer?
      guard kvStore_Get(&entry, store, key) == NATS_OK else { return nil }
      defer { kvEntry_Destroy(entry) }
      let bytes = UnsafeRawBufferPointer(start: kvEntry_Value(entry), count: Int(kvEntry_ValueLen(entry)))
      return String(decoding: bytes, as: UTF8.self)
    }

    var entryCount: Int {
      var status: OpaquePointer?
      defer { kvStatus_Destroy(status) }
      return kvStore_Status(&status, store) == NATS_OK ? Int(kvStatus_Values(status)) : -1
    }

    func put(_ value: String, key: String) throws { try check(kvStore_PutString(nil, store, key, value)) }

    func delete(_ key: String) throws { try check(kvStore_Delete(store, key)) }

    func purge(_ key: String) throws { try check(kvStore_Purge(store, key, nil)) }

    /// Removes the entries of the keys that match, and leaves no marker.
    func wipe(_ keys: String) throws {
      try "$KV.stock.\(keys)".withCString { subject in
        var options = jsOptions()
        options.Stream.Purge.Subject = subject
        try check(js_PurgeStream(context, "KV_stock", &options, nil))
      }
    }

    func destroy() throws { try check(js_DeleteKeyValue(context, "stock")) }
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
