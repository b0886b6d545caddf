import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Turns a bundle of certificates into a trust store. keytool takes only one at a time. */
public class TrustStore {
    public static void main(String[] paths) throws Exception {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(paths[0]))) {
            store.setCertificateEntry(Integer.toString(store.size()), each);
        }
        store.store(new FileOutputStream(paths[1]), new char[0]);
    }
}

/** Maven is told to run this in place of the project's tests. */
class PrjNoTests {}
