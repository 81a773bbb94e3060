// A chat room. Start nats-server, and then in each of two terminals:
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

  /// Others' text must not steer this terminal.
  func show(_ text: String) {
    let scalars = text.unicodeScalars.map { $0.properties.generalCategory == .control ? "\u{FFFD}" : String($0) }
    FileHandle.standardOutput.write(Data((scalars.joined() + "\n").utf8))
  }

  func chat(server: String, room: String, name: String) async throws {
    let connection = try await NATSConnection.connect(to: [server])
    let rooms = try connection.emitter(Line.self, subject: "chat")
    rooms.events(key: room).subscribe { show("\($0.name): \($0.text)") }.detach()
    connection.problems.subscribe { complain("(\($0))") }.detach()
    try await connection.flush()
    connection.state.events.subscribe { complain("(\($0))") }.detach()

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
