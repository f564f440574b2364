package capstan.wire;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.token.SecretManager;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;

/** Passes tokens and credentials through Hadoop's classes. */
final class Tokens {
  private Tokens() {}

  /** Parses an identifier with the class that Hadoop has for its kind, serializes it again and signs that. */
  static String resign(String kind, byte[] identifier, byte[] key) throws IOException {
    TokenIdentifier parsed = new Token<>(identifier, null, new Text(kind), null).decodeIdentifier();
    byte[] password = SecretManager.createPassword(parsed.getBytes(), new SecretKeySpec(key, "HmacSHA1"));
    return new Token<>(parsed.getBytes(), password, parsed.getKind(), new Text()).encodeToUrlString();
  }

  /** Reads credentials, and writes them in the format WRITABLE or PROTOBUF. */
  static byte[] rewrite(byte[] blob, String format) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    read(blob).writeTokenStorageToStream(new DataOutputStream(out), Credentials.SerializedFormat.valueOf(format));
    return out.toByteArray();
  }

  static String find(byte[] blob, String alias) throws IOException {
    return read(blob).getToken(new Text(alias)).encodeToUrlString();
  }

  private static Credentials read(byte[] blob) throws IOException {
    Credentials credentials = new Credentials();
    credentials.readTokenStorageStream(new DataInputStream(new ByteArrayInputStream(blob)));
    return credentials;
  }
}
