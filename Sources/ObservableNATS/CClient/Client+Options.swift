#if NATS
  import CNATS
  import Foundation

  extension Client {
    func configure(_ handle: OpaquePointer?) throws(NATSError) {
      try Self.check(natsOptions_SetURL(handle, address.url))
      if let name = options.name { try Self.check(natsOptions_SetName(handle, Self.escaped(name))) }
      try configureSecurity(handle)

      // Its own reconnection gives up on errors that could pass, and tells of no attempt that fails.
      try Self.check(natsOptions_SetAllowReconnect(handle, false))
      try Self.check(natsOptions_SetWriteDeadline(handle, Int64(options.timeout.milliseconds)))
      try Self.check(natsOptions_SetPingInterval(handle, Int64(options.pingInterval.milliseconds)))
      // Local subscribers have had the value already. Members of groups have a client of their own, which sends nothing.
      try Self.check(natsOptions_SetNoEcho(handle, true))
      // One thread for all subscriptions, which also keeps the order across them.
      try Self.check(natsOptions_UseGlobalMessageDelivery(handle, true))

      try Self.check(natsOptions_SetLameDuckModeCB(handle, { Client.post(.lameDuck, $1) }, context))
      try Self.check(natsOptions_SetClosedCB(handle, { Client.post(.closed(Client.loss(of: $0)), $1) }, context))
      let onError: natsErrHandler = {
        Client.post($2 == NATS_SLOW_CONSUMER ? .overflowed : .failed(Client.error($2)), $3)
      }
      try Self.check(natsOptions_SetErrorHandler(handle, onError, context))
    }

    private func configureSecurity(_ handle: OpaquePointer?) throws(NATSError) {
      if let user = options.user, let password = options.password {
        try Self.check(natsOptions_SetUserInfo(handle, Self.escaped(user), Self.escaped(password)))
      }
      if let token = options.token { try Self.check(natsOptions_SetToken(handle, Self.escaped(token))) }
      if let path = options.credentialsFile {
        try Self.check(natsOptions_SetUserCredentialsFromFiles(handle, path, nil))
      }
      if options.requiresTLS { try Self.check(natsOptions_SetSecure(handle, true)) }
      if let path = options.caFile { try Self.check(natsOptions_LoadCATrustedCertificates(handle, path)) }
      if let path = options.certificateFile, let key = options.keyFile {
        try Self.check(natsOptions_LoadCertificatesChain(handle, path, key))
      }
      if let name = address.certificateName { try Self.check(natsOptions_SetExpectedHostname(handle, name)) }
    }

    /// The C client pastes these texts into a JSON string as they are.
    private static func escaped(_ text: String) -> String {
      text.unicodeScalars.map {
        $0 < " " || $0 == "\"" || $0 == "\\" ? String(format: "\\u%04X", $0.value) : String($0)
      }
      .joined()
    }
  }
#endif
