#if NATS
  import CNATS
  import Foundation

  extension Client {
    func configure(_ handle: OpaquePointer?, servers: [String], options: NATSOptions) throws(NATSError) {
      let copies = servers.map { strdup($0) }
      defer { for copy in copies { free(copy) } }
      var addresses = copies.map { UnsafePointer($0) }
      try Self.check(natsOptions_SetServers(handle, &addresses, Int32(servers.count)))

      if let user = options.user, let password = options.password {
        try Self.check(natsOptions_SetUserInfo(handle, Self.escaped(user), Self.escaped(password)))
      }
      if let token = options.token { try Self.check(natsOptions_SetToken(handle, Self.escaped(token))) }
      if let path = options.credentialsFile {
        try Self.check(natsOptions_SetUserCredentialsFromFiles(handle, path, nil))
      }
      if options.requiresTLS || options.caFile != nil || servers.contains(where: { $0.hasPrefix("tls://") }) {
        try Self.check(natsOptions_SetSecure(handle, true))
      }
      if let path = options.caFile { try Self.check(natsOptions_LoadCATrustedCertificates(handle, path)) }

      try Self.check(natsOptions_SetTimeout(handle, Int64(max(1, options.timeout.milliseconds / servers.count))))
      try Self.check(natsOptions_SetWriteDeadline(handle, Int64(options.timeout.milliseconds)))
      try Self.check(natsOptions_SetPingInterval(handle, Int64(options.pingInterval.milliseconds)))
      try Self.check(natsOptions_SetReconnectWait(handle, Int64(options.reconnectDelay.milliseconds)))
      try Self.check(natsOptions_SetMaxReconnect(handle, .max))
      // The outbox is the offline buffer. This one takes only what is published before the news of an outage is in.
      try Self.check(natsOptions_SetReconnectBufSize(handle, 4096))
      // Local subscribers have had the value already.
      try Self.check(natsOptions_SetNoEcho(handle, true))
      // One thread for all subscriptions, which also keeps the order across them.
      try Self.check(natsOptions_UseGlobalMessageDelivery(handle, true))

      try Self.check(natsOptions_SetDisconnectedCB(handle, { Client.post(.disconnected, $1) }, context))
      try Self.check(natsOptions_SetReconnectedCB(handle, { Client.post(.reconnected, $1) }, context))
      try Self.check(natsOptions_SetClosedCB(handle, { Client.post(.closed(Client.lastError(of: $0)), $1) }, context))
      try Self.check(
        natsOptions_SetErrorHandler(handle, { Client.post(.failed(Client.error($2)), $3) }, context))
    }

    /// The C client pastes credentials into a JSON string as they are.
    private static func escaped(_ text: String) -> String {
      text.unicodeScalars.map {
        $0 < " " || $0 == "\"" || $0 == "\\" ? String(format: "\\u%04X", $0.value) : String($0)
      }
      .joined()
    }
  }
#endif
