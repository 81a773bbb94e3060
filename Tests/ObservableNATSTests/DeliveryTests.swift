#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct DeliveryTests {
      /// Promise: Delivery.
      @Test func overlappingSubscriptionsHearEachValueOnceInOrder() async throws {
        let pair = try await Pair()
        var logs: [Log<Int>] = []
        var odd: [Log<Int>] = []
        for connection in [pair.here, pair.there, pair.there] {
          logs.append(try connection.numbers.events.map(\.value).log())
          logs.append(try connection.numbers.events(keys: ["0", "1", "0"]).map(\.value).log())
          odd.append(try connection.numbers.events(key: "1").log())
          try await connection.flush()
        }
        let numbers = try pair.here.numbers
        for value in 0..<5000 { try numbers.send(value, key: "\(value % 2)") }
        #expect(logs[0].value.count == 5000, "local subscribers hear at once")
        try await pair.here.catchUp(pair.there)
        try await pair.there.catchUp(pair.here)
        #expect(logs.allSatisfy { $0.value == Array(0..<5000) })
        #expect(odd.allSatisfy { $0.value == Array(stride(from: 1, to: 5000, by: 2)) })
      }

      @Test func racingSendersEachKeepTheirOrderThroughASmallBuffer() async throws {
        let pair = try await Pair { $0.sendBufferSize = 20_000 }
        let (log, numbers) = (try pair.there.numbers.events.log(), try pair.here.numbers)
        try await pair.there.flush()
        onThreads(4) { thread in
          for value in 0..<3000 { #expect(eventually { (try? numbers.send(value, key: "\(thread)")) != nil }) }
        }
        try await pair.here.catchUp(pair.there)
        for thread in 0..<4 { #expect(log.value.filter { $0.key == "\(thread)" }.map(\.value) == Array(0..<3000)) }
      }

      @Test func emittersOfOneSubjectHearEachOtherWhateverTheirTypes() async throws {
        let pair = try await Pair()
        let doubles = try pair.here.emitter(Double.self, subject: "n").events(key: "a").log()
        let optionals = try pair.here.emitter(Int?.self, subject: "n").events(key: "a").log()
        let lengths = try pair.here.emitter(Int.self, subject: "n", encode: { Data(count: $0) }, decode: \.count)
          .events(key: "a").log()
        let nested = try pair.here.emitter(Int.self, subject: "n.a").events.log()
        try pair.here.numbers.send(700, key: "a")
        try pair.here.emitter(Int?.self, subject: "n").send(nil, key: "a")
        #expect(doubles.value == [700])
        #expect(optionals.value == [700, nil])
        #expect(lengths.value == [3, 4])
        #expect(nested.value.isEmpty)
      }

      @Test func aMessageIsDecodedOnceForItsSubscribersAndNotAtAllLocally() async throws {
        let (pair, decodings) = (try await Pair(), Locked(0))
        let counted = try pair.there.emitter(
          Int.self, subject: "n", encode: { _ in Data() }, decode: { _ in decodings.increment() })
        let logs = (0..<3).map { _ in counted.events(key: "a").log() }
        try counted.send(9, key: "a")
        try await pair.there.flush()
        try pair.here.numbers.send(0, key: "a")
        try await pair.here.catchUp(pair.there)
        #expect(logs.map(\.value) == [[9, 1], [9, 1], [9, 1]])
      }

      @Test func aHandlerMaySubscribeAndSendAndTheAnswerIsHeard() async throws {
        let pair = try await Pair()
        let (here, there, answers) = (try pair.here.numbers, try pair.there.numbers, Log<Int>())
        let echo = there.events(key: "ask").subscribe { try? there.send($0, key: "answer\($0)") }
        try await pair.there.flush()
        @Sendable func ask(_ number: Int) {
          here.events(key: "answer\(number)").subscribe {
            answers.add($0)
            if $0 < 99 { ask($0 + 1) }
          }.detach()
          try? here.send(number, key: "ask")
        }
        ask(0)
        #expect(await soon { answers.value == Array(0..<100) })
        echo.cancel()
        // Its handlers hold its emitter, so nothing else would end it.
        await pair.here.close()
      }

      /// Promise: Failures.
      @Test func whatCannotBeSentThrowsAndReachesNobody() async throws {
        let pair = try await Pair("max_payload: 1000")
        let logs = try [pair.here, pair.there].map { try $0.bytes.events.map(\.value.count).log() }
        let doubles = try pair.here.emitter(Double.self, subject: "b")
        try await pair.there.flush()
        #expect(await refusal { try pair.here.bytes.send(Data(count: 1001), key: "a") }?.kind == .tooLarge)
        #expect(throws: EncodingError.self) { try doubles.send(.nan, key: "a") }
        for size in [1000, 0] { try pair.here.bytes.send(Data(count: size), key: "a") }
        try await pair.here.catchUp(pair.there)
        #expect(logs.map(\.value) == [[1000, 0], [1000, 0]])
      }

      @Test(arguments: [false, true])
      func twoProcessesChat(hasJetStream: Bool) async throws {
        try await expectNoLeaksInChildren {
          let server = try Server(hasJetStream ? Server.jetStream : "")
          let program = Bundle.main.bundleURL.appendingPathComponent("Chat").path
          let users = ["ann", "bob"].map { name in
            let (input, output, errors) = (Pipe(), Pipe(), Pipe())
            let child = Child([program, server.url, "our room", name], pipes: [input, output, errors])
            #expect(errors.fileHandleForReading.read(through: "\n") == "(connected)\n")
            let notes = errors.fileHandleForReading
            let room = name == "ann" ? "(in the room: ann)\n" : "(in the room: ann, bob)\n"
            #expect(notes.read(through: "\n").contains(hasJetStream ? room : "-js"))
            return (
              child: child, keyboard: input.fileHandleForWriting, screen: output.fileHandleForReading, notes: notes
            )
          }
          users[0].keyboard.write("hello\n")
          for user in users { #expect(user.screen.read(through: "\n") == "ann: hello\n") }
          users[1].keyboard.write("bye\u{1B}\n")
          try users[1].keyboard.close()
          #expect(users[1].child.exitStatus() == 0)
          #expect(users[0].screen.read(through: "\n") == "bob: bye\u{FFFD}\n")
          if hasJetStream {
            #expect(users[0].notes.read(through: "ann)\n") == "(in the room: ann, bob)\n(in the room: ann)\n")
          }
          extendLifetime(server)
        }
      }
    }
  }
#endif
