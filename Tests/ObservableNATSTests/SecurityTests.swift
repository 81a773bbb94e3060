#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Secrets.
    struct SecurityTests {
      private static let secret = #"hunter2 "quoted" \ é"#
      private static let configured = #""hunter2 \"quoted\" \\ é""#
      private static let lastAct = Locked<@Sendable () async throws -> Void>({})

      /// Makes a certificate that signs itself, and returns a server's configuration for it.
      @discardableResult
      private static func tls(in folder: Folder, _ name: String, for host: String, _ extra: String = "") -> String {
        let path = "\(folder.path)/\(name)"
        let command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=\(name)"
        let files = ["-addext", "subjectAltName=\(host)", "-keyout", path + ".key", "-out", path + ".pem"]
        #expect(Child(command.components(separatedBy: " ") + files).exitStatus() == 0)
        return "tls { cert_file: \"\(path).pem\", key_file: \"\(path).key\", timeout: 30, \(extra) }"
      }

      @Test func aPasswordIsChecked() async throws {
        let server = try Server("authorization { user: ann, password: \(Self.configured) }")
        try await server.connect { ($0.user, $0.password) = ("ann", Self.secret) }.flush()
        let error = await refusal { try await server.connect { ($0.user, $0.password) = ("ann", "hunter3") } }
        #expect(error?.kind == .unauthorized)
        #expect(error?.description == "Authorization Violation")
        #expect(await refusal { try await server.connect() }?.kind == .unauthorized)
      }

      @Test func aTokenIsChecked() async throws {
        let server = try Server("authorization { token: \(Self.configured) }")
        try await server.connect { $0.token = Self.secret }.flush()
        #expect(await refusal { try await server.connect { $0.token = "hunter3" } }?.kind == .unauthorized)
      }

      @Test func aChangedPasswordClosesTheConnectionWithTheCause() async throws {
        let server = try Server("authorization { user: ann, password: old }")
        let connection = try await NATSConnection.connect(to: ["ann:old@127.0.0.1:\(server.port)"], options: .patient())
        let (problems, stream) = (connection.problems.log(), try connection.numbers.events.values())
        server.stop()
        try server.start("authorization { user: ann, password: new }")
        #expect(try await stream.next(timeout: .seconds(30)) == nil)
        #expect(connection.state.value == .closed)
        #expect(problems.value.last?.description == "The server ended the connection: Authorization Violation")
      }

      @Test(arguments: ["n", #"odd"\"#, String(repeating: "n", count: 500)])
      func aNewSubscriberAsksAgainForWhatWasRefused(subject: String) async throws {
        let server = try Server(
          #"no_auth_user: ann, authorization { users: [{ user: ann, password: p, permissions: { subscribe: { deny: "*.a" } } }] }"#
        )
        let connection = try await server.connect()
        let (numbers, problems) = (try connection.emitter(Int.self, subject: subject), connection.problems.log())
        let early = numbers.events(key: "a").log()
        try #require(await soon { problems.value.count == 1 })
        try await server.reload(replacing: "*.a", with: "*.b")
        let late = numbers.events(keys: ["a"]).map(\.value).log()
        try await connection.flush()
        server.stranger().exchange("PUB \(subject).a 1\r\n7\r\n")
        #expect(await soon { [early.value, late.value] == [[7], [7]] })
      }

      @Test(arguments: [false, true])
      func childProcessesDoNotInheritItsSockets(hasTLS: Bool) async throws {
        let folder = try Folder()
        let server = try Server(hasTLS ? Self.tls(in: folder, "server", for: "IP:127.0.0.1") : "")
        func inheritable() -> Set<Int32> {
          Set((3..<1024).filter { fcntl($0, F_GETFD) == 0 && lseek($0, 0, SEEK_CUR) < 0 })
        }
        let before = inheritable()
        let connection = try await server.connect { if hasTLS { $0.caFile = folder.path + "/server.pem" } }
        _ = try connection.numbers.events(group: "g").log()
        try await connection.flush()
        #expect(inheritable().isSubset(of: before))
        #expect(server.clients.count == 2)
      }

      @Test func problemsWithoutASubscriberGoToStandardErrorAtABoundedRate() async throws {
        try await expectNoLeaksInChildren {
          let result = await #expect(processExitsWith: .success, observing: [\.standardErrorContent]) {
            let server = try Server(Server.jetStream)
            try server.make("stock")
            for key in 0..<30 { try server.insist("$KV.stock.\(key)", "secret") }
            let connection = try await server.connect()
            _ = try await connection.stock
            await connection.close()
          }
          let text = String(decoding: result?.standardErrorContent ?? [], as: UTF8.self)
          #expect(text.ranges(of: "cannot be decoded as Int").count == 10 && !text.contains("secret"))
        }
      }

      @Test func aRefusedPermissionIsReportedAndTheRestGoesOn() async throws {
        let rules = "permissions: { publish: { deny: n.mute }, subscribe: { deny: n.deaf } }"
        let pair = try await Pair("authorization { users: [{ user: ann, password: p, \(rules) }] }") {
          ($0.user, $0.password) = ("ann", "p")
        }
        let problems = pair.here.problems.log()
        _ = try pair.here.numbers.events(key: "deaf").log()
        try pair.here.numbers.send(1, key: "mute")
        #expect(await soon { problems.value.map(\.kind) == [.notPermitted, .notPermitted] })
        #expect(
          zip(problems.value, ["n.deaf", "n.mute"]).allSatisfy { $0.description.contains($1) }, "\(problems.value)")
        try await pair.here.catchUp(pair.there)
      }

      @Test func tlsNeedsATrustedCertificateForTheRightHost() async throws {
        let folder = try Folder()
        let pair = try await Pair(Self.tls(in: folder, "right", for: "IP:127.0.0.1")) {
          $0.caFile = folder.path + "/right.pem"
        }
        try await pair.here.catchUp(pair.there)

        let untrusted = await refusal { try await pair.server.connect { $0.requiresTLS = true } }
        #expect(untrusted?.kind == .tls)
        #expect(untrusted?.description.contains("self-signed") == true)
        #expect(await refusal { try await pair.server.connect() }?.kind == .tls)

        let impostor = try Server(Self.tls(in: folder, "wrong", for: "DNS:elsewhere.invalid"))
        let mismatch = await refusal { try await impostor.connect { $0.caFile = folder.path + "/wrong.pem" } }
        #expect(mismatch?.description.contains("mismatch") == true)

        let plain = try Server()
        #expect(await refusal { try await NATSConnection.connect(to: ["tls://127.0.0.1:\(plain.port)"]) }?.kind == .tls)
        #expect(await refusal { try await plain.connect { $0.requiresTLS = true } }?.kind == .tls)
      }

      /// In a process of its own, since the system's list of trusted certificates is replaced.
      @Test func aConnectionThatHasHadTLSNeverSendsItsTokenWithout() async {
        await #expect(processExitsWith: .success) {
          let folder = try Folder()
          let server = try Server(SecurityTests.tls(in: folder, "right", for: "IP:127.0.0.1"))
          setenv("SSL_CERT_FILE", folder.path + "/right.pem", 1)
          let connection = try await server.connect { $0.token = "hunter2" }
          server.stop()
          let impostor = try Impostor(port: server.port)
          #expect(!(try impostor.greet().read(through: "\r\n").contains("hunter2")))
          await connection.close()
        }
      }

      /// The bridge's threads run on while a process exits, so OpenSSL must not be freed under them.
      @Test func tlsWorksWhileTheProcessExits() async {
        await #expect(processExitsWith: .success) {
          // The first to be registered is the last to run.
          atexit {
            Task.detached {
              let failure = await refusal(SecurityTests.lastAct.value)
              SecurityTests.lastAct.value = {}
              _exit(failure == nil ? 0 : 1)
            }
            while true { pause() }
          }
          let folder = try Folder()
          let server = try Server(SecurityTests.tls(in: folder, "right", for: "IP:127.0.0.1"))
          SecurityTests.lastAct.value = { try await server.connect { $0.caFile = folder.path + "/right.pem" }.close() }
          try await SecurityTests.lastAct.value()
        }
      }

      /// The impostor passes the handshake on to a real server, and then speaks for it.
      /// Promise: Connections.
      @Test(arguments: [false, true])
      func aPeerThatIsSilentOrCorruptAfterTheHandshakeIsHungUpOn(isCorrupt: Bool) async throws {
        let (folder, impostor) = (try Folder(), try Impostor())
        let server = try Server(Self.tls(in: folder, "right", for: "IP:127.0.0.1"))
        let options = NATSOptions.patient {
          ($0.caFile, $0.timeout) = (folder.path + "/right.pem", .seconds(isCorrupt ? 3600 : 2))
        }
        let connecting = Task {
          await refusal { try await NATSConnection.connect(to: [impostor.url], options: options) }
        }
        let client = try impostor.greet("\"tls_required\":true,")
        let upstream = FileHandle.loopback(port: server.port, Glibc.connect)
        _ = upstream.read(through: "\r\n")
        upstream.write(client.availableData)
        var sockets = [client, upstream].map { pollfd(fd: $0.fileDescriptor, events: Int16(POLLIN), revents: 0) }
        while poll(&sockets, 2, 30_000) > 0, sockets[0].revents == 0 { client.write(upstream.availableData) }
        if isCorrupt { client.write(Data([23, 3, 3, 0, 32]) + Data(count: 32)) }
        try #require(client.isHungUp())
        #expect(await connecting.value?.kind == (isCorrupt ? .tls : .timedOut))
        extendLifetime((server, upstream))
      }

      @Test func aClientCertificateIsChecked() async throws {
        let folder = try Folder()
        for name in ["ann", "eve"] { Self.tls(in: folder, name, for: "DNS:\(name).invalid") }
        let server = try Server(
          Self.tls(in: folder, "server", for: "IP:127.0.0.1", "verify: true, ca_file: \"\(folder.path)/ann.pem\""))
        func connect(_ certificate: String?, _ key: String?) async -> NATSError? {
          await refusal {
            try await server.connect {
              $0.caFile = folder.path + "/server.pem"
              ($0.certificateFile, $0.keyFile) = (
                certificate.map { "\(folder.path)/\($0)" }, key.map { "\(folder.path)/\($0)" }
              )
            }.flush()
          }
        }
        #expect(await connect("ann.pem", "ann.key") == nil)
        #expect(await connect("eve.pem", "eve.key")?.kind == .tls)
        #expect(await connect(nil, nil)?.kind == .tls)
        #expect(await connect("ann.pem", "eve.key")?.description.contains("eve.key") == true)
        #expect(await connect("ann.key", "ann.key")?.description.contains("ann.key") == true)
      }

      @Test func aServerThatIsLearntByNumberIsCheckedByTheClustersName() async throws {
        let folder = try Folder()
        let servers = try await Server.cluster(of: 2, Self.tls(in: folder, "cluster", for: "DNS:localhost"))
        let connection = try await NATSConnection.connect(
          to: ["localhost:\(servers[0].port)"], options: .patient { $0.caFile = folder.path + "/cluster.pem" })
        _ = try connection.numbers.events.log()
        servers[0].stop()
        #expect(await soon { servers[1].clients == [["n.*"]] })
        extendLifetime((connection, folder))
      }

      /// Promise: Secrets.
      @Test func nothingShowsASecret() async throws {
        let server = try Server()
        let options = NATSOptions(user: "ann", password: "hunter2")
        let connection = try await NATSConnection.connect(
          to: ["nats://ann:hunter2@127.0.0.1:\(server.port)"], options: options)
        let error = try #require(await refusal { try await NATSConnection.connect(to: ["nats://127.0.0.1:hunter2"]) })
        for thing in [options, NATSOptions(token: "hunter2"), connection, error] as [Any] {
          var text = "\(thing) \(String(reflecting: thing))"
          dump(thing, to: &text, maxDepth: 4)
          #expect(!text.contains("hunter2"))
        }
        #expect("\(options)".contains("user: ann, password: hidden"))
      }
    }
  }
#endif
