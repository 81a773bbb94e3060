// A chat room. Start `nats-server -js`, and then in each of two terminals:
//   swift run --traits NATS,ConcurrencyKit Chat nats://127.0.0.1:4222 lobby YOUR-NAME
import Foundation
import Observable

func complain(_ text: String) { FileHandle.standardError.write(Data((text + "\n").utf8)) }

#if NATS
  import ObservableNATS

  struct Line: Codable {
    var name: String
    var text: String
  }

  struct Member: Codable {
    var room: String
    var name: String
  }

  /// Others' text must not steer this terminal.
  func harmless(_ text: String) -> String {
    text.unicodeScalars.map { $0.properties.generalCategory == .control ? "\u{FFFD}" : String($0) }.joined()
  }

  func show(_ text: String) { FileHandle.standardOutput.write(Data((harmless(text) + "\n").utf8)) }

  /// Shows who is in the room, now and whenever that changes. This user is on the list until the connection closes.
  func enter(_ me: Member, on connection: NATSConnection) async throws {
    let members = try await connection.presence(Member.self, bucket: "chat-presence")
    try await members.hold(me, key: UUID().uuidString).detach()
    let room = members.contents.filter { $1.room == me.room }.sorted(by: \.name)
    ReadOnlyValue.computed { room.snapshot.map(\.value.name) }.events
      .subscribe { complain("(in the room: \(harmless($0.joined(separator: ", "))))") }
      .detach()
  }

  func chat(server: String, room: String, name: String) async throws {
    let connection = try await NATSConnection.connect(to: [server])
    let rooms = try connection.emitter(Line.self, subject: "chat")
    rooms.events(key: room).subscribe { show("\($0.name): \($0.text)") }.detach()
    connection.problems.subscribe { complain("(\($0))") }.detach()
    try await connection.flush()
    connection.state.events.subscribe { complain("(\($0))") }.detach()

    do {
      try await enter(Member(room: room, name: name), on: connection)
    } catch {
      complain("(no list of who is here: \(error))")
    }

    // Control-C leaves the room too.
    signal(SIGINT, SIG_IGN)
    let interrupts = DispatchSource.makeSignalSource(signal: SIGINT)
    interrupts.setEventHandler {
      Task {
        await connection.close()
        _exit(130)
      }
    }
    interrupts.activate()
    defer { interrupts.cancel() }

    while let text = readLine() {
      do { try rooms.send(Line(name: name, text: text), key: room) } catch { complain("(not sent: \(error))") }
    }
    await connection.close()
  }

  let arguments: [String] = CommandLine.arguments
  guard arguments.count == 4 else {
    complain("usage: Chat SERVER ROOM NAME")
    exit(2)
  }
  do {
    try await chat(server: arguments[1], room: arguments[2], name: arguments[3])
  } catch {
    complain("error: \(error)")
    exit(1)
  }
#else
  complain("error: Chat needs the NATS trait: swift run --traits NATS,ConcurrencyKit Chat")
  exit(1)
#endif
